"""Run axe-core on a Playwright page."""

from axe_playwright_python.sync_playwright import Axe


def assert_accessible(page, *, schemes=("light", "dark")):
    """Fail on any violation, best practices included. A second scheme rechecks only contrast."""
    options = {"resultTypes": ["violations"]}
    for scheme in schemes:
        page.emulate_media(color_scheme=scheme)
        violations = Axe().run(page, options=options).response["violations"]
        found = [
            f"{violation['id']}: {node['html'][:200]}\n{node['failureSummary']}"
            for violation in violations
            for node in violation["nodes"]
        ]
        assert not found, f"{page.url} in {scheme}:\n" + "\n".join(found)
        options["runOnly"] = ["color-contrast"]
    page.emulate_media(color_scheme="light")
