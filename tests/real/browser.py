"""The dashboard in headless Chromium, read as a user reads it: by roles, labels and text."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from playwright.sync_api import Browser, Locator, Page, Playwright, expect

QUIET = ["gpu", "quic", "background-networking", "component-update", "sync"]


def launch(playwright: Playwright) -> Browser:
    installed = Path(__file__).parents[2] / ".tools/bin/chromium"
    return playwright.chromium.launch(
        executable_path=shutil.which("chromium") or installed, args=[f"--disable-{it}" for it in QUIET]
    )


class Dashboard:
    def __init__(self, page: Page, url: str) -> None:
        self.page, self.url = page, url
        # What the browser reports, which includes each breach of the security policy.
        self.errors: list[str] = []
        page.on("console", lambda it: self.errors.append(it.text) if it.type == "error" else None)
        page.on("pageerror", lambda error: self.errors.append(str(error)))

    def open(self, fragment: str) -> None:
        self.page.goto(f"{self.url}/#{fragment}")
        self.settle()

    def settle(self) -> None:
        """Waits for the page that the URL names."""
        self.page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
        expect(self.page.locator("[aria-busy=false]")).to_be_visible()

    def follow(self, link: str, within: Locator | None = None) -> None:
        (within or self.page).get_by_role("link", name=link, exact=True).first.click()
        self.settle()

    def press(self, button: str, within: Locator | None = None) -> None:
        (within or self.page).get_by_role("button", name=button, exact=True).click()

    def choose(self, menu: str, option: str) -> None:
        self.page.get_by_role("combobox", name=menu, exact=True).select_option(label=option)
        self.settle()

    def submit(self, button: str, fields: dict[str, str | bool] | None = None) -> None:
        """Fills in the open dialog, and sends it."""
        dialog = self.page.get_by_role("dialog")
        for label, value in (fields or {}).items():
            control = dialog.get_by_label(label, exact=True)
            if isinstance(value, bool):
                control.set_checked(value)
            elif control.evaluate("it => it.tagName") == "SELECT":
                control.select_option(label=value)
            else:
                control.fill(value)
        self.press(button, dialog)

    def card(self, title: str) -> Locator:
        return self.page.get_by_role("region", name=title, exact=True)

    def tile(self, label: str) -> Locator:
        return self.page.get_by_role("group", name=label, exact=True)

    def expect_tiles(self, figures: dict[str, str]) -> None:
        for label, figure in figures.items():
            expect(self.tile(label).locator("strong")).to_have_text(figure)

    def expect_table(self, card: str, columns: list[str], rows: Sequence[tuple[str, ...]]) -> None:
        """The card's table has just these rows, as far as these columns go."""
        table = self.card(card).get_by_role("table")
        expect(table.locator("tbody tr")).to_have_count(len(rows))
        titles = table.locator("th").all_text_contents()
        for position, column in enumerate(columns):
            cells = table.locator(f"td:nth-child({titles.index(column) + 1})")
            expect(cells).to_have_text([row[position] for row in rows])

    def expect_refusal(self, status: int, times: int = 1) -> None:
        """The browser logs each answer that is not a success."""
        assert [f"status of {status}" in error for error in self.errors] == [True] * times, self.errors
        self.errors.clear()
