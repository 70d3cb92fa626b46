"""`insulator doctor`"""

import typer


def doctor() -> None:
    """Check both hosts and the plugin, and say how to mend each fault. Ends with status 1 if there is one."""
    from insulator_plugins.doctor import FAULT, examine

    diagnoses = examine()
    for diagnosis in diagnoses:
        typer.echo(f"{diagnosis.state:<7}{diagnosis.subject:<19}{diagnosis.detail}")
        if diagnosis.remedy:
            typer.echo(f"{'':<26}Run: {diagnosis.remedy}")
    if any(diagnosis.state == FAULT for diagnosis in diagnoses):
        raise typer.Exit(1)
