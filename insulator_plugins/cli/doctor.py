"""`insulator doctor`"""

import typer


def doctor() -> None:
    """Check both hosts and the plugin, and say how to mend each fault. Ends with status 1 if there is one."""
    from insulator_plugins.doctor import FAULT, examine

    findings = examine()
    for finding in findings:
        typer.echo(f"{finding.state:<7}{finding.subject:<19}{finding.detail}")
        if finding.remedy:
            typer.echo(f"{'':<26}Run: {finding.remedy}")
    if any(finding.state == FAULT for finding in findings):
        raise typer.Exit(1)
