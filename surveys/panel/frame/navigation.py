"""The main menu, a study's tabs and the cards on its overview, which pages add themselves to."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, get_args
from urllib.parse import unquote

from django.urls import reverse

from surveys.models import Study
from surveys.panel.frame.access import PanelRequest

Group = Literal["", "Set up", "Collect", "Results", "Manage"]
Card = Callable[[PanelRequest, Study], str]


@dataclass(frozen=True)
class Tab:
    """A link in the side bar of each study for which `when` holds."""

    label: str
    group: Group
    order: int = 50
    when: Callable[[Study], bool] = lambda study: True
    #: A draft has no results, so it shows only those tabs of that group that ask to be shown.
    in_drafts: bool = False

    def belongs_in(self, study: Study) -> bool:
        too_early = self.group == "Results" and study.state == Study.State.DRAFT
        return (self.in_drafts or not too_early) and self.when(study)


@dataclass(frozen=True)
class Menu:
    """A link in the top bar."""

    label: str
    order: int = 50


@dataclass(frozen=True)
class Link:
    label: str
    url: str
    current: bool
    group: str = ""


TABS: dict[str, tuple[Tab, Callable[[PanelRequest], bool]]] = {}
MENU: dict[str, tuple[Menu, Callable[[PanelRequest], bool]]] = {}
CARDS: list[Card] = []


def overview_card(card: Card) -> Card:
    """Show the HTML that `card` renders, if any, on each study's overview."""
    CARDS.append(card)
    return card


def menu_links(request: PanelRequest) -> list[Link]:
    entries = sorted(MENU.items(), key=lambda entry: entry[1][0].order)
    urls = {reverse(name): menu for name, (menu, allowed) in entries if allowed(request)}
    current = _nearest(request.path, [*urls, reverse("account")])
    return [Link(menu.label, url, url == current) for url, menu in urls.items()]


def tab_links(request: PanelRequest, study: Study) -> list[Link]:
    urls = {
        reverse(name, args=[study.name]): tab
        for name, (tab, allowed) in TABS.items()
        if allowed(request) and tab.belongs_in(study)
    }
    current = _nearest(request.path, list(urls))
    ordered = sorted(urls.items(), key=lambda e: (get_args(Group).index(e[1].group), e[1].order))
    return [Link(tab.label, url, url == current, tab.group) for url, tab in ordered]


def _nearest(path: str, urls: list[str]) -> str:
    return max((url for url in urls if path.startswith(unquote(url))), key=len, default="")
