"""index.html: one file with its script, style and data inside, which only needs the pictures beside it."""

from dataclasses import asdict

from jinja2 import Environment, PackageLoader, StrictUndefined

from insulator_plugins.inspection.report.folder import ReportFolder
from insulator_plugins.inspection.report.results import Result, Settings

PAGE = "index.html"


def write_page(report: ReportFolder, results: list[Result], title: str, model_name: str, settings: Settings) -> None:
    templates = Environment(loader=PackageLoader(__name__, "."), autoescape=True, undefined=StrictUndefined)
    page = templates.get_template(PAGE).render(
        title=title,
        model_name=model_name,
        settings=settings,
        photos=[asdict(result) for result in results],
        days=sorted({result.camera.time[:10] for result in results if result.camera.time}),
    )
    with report.writing(PAGE) as file:
        file.write(page)
