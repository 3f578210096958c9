"""Check every link, anchor, image and script of the built site: `python -m tools.links`."""

from functools import cache
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urlsplit

from tools.readme import ROOT

SITE = ROOT / "_docs"


class Page(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.links: set[str] = set()
        self.anchors = {""}

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.links |= {value for name, value in attrs if value and name in ("href", "src")}
        self.anchors |= {value for name, value in attrs if value and name == "id"}


@cache
def read(path: Path) -> Page:
    page = Page()
    page.feed(path.read_text(encoding="utf-8"))
    return page


def leads_somewhere(link: str, source: Path) -> bool:
    """Links to other hosts are not followed. A link to a page's source is one that Quarto failed to resolve."""
    parts = urlsplit(link)
    if parts.scheme or parts.netloc:
        return True
    target = (source.parent / unquote(parts.path)).resolve() if parts.path else source
    if target.is_dir():
        target /= "index.html"
    if (
        not target.is_file()
        or not target.is_relative_to(SITE.resolve())
        or target.suffix in (".md", ".ipynb")
    ):
        return False
    return target.suffix != ".html" or unquote(parts.fragment) in read(target).anchors


if __name__ == "__main__":
    pages = sorted(SITE.resolve().rglob("*.html"))
    links = [(link, page) for page in pages for link in sorted(read(page).links)]
    broken = [f"{page.name}: {link}" for link, page in links if not leads_somewhere(link, page)]
    if broken or not pages:
        raise SystemExit(
            "\n".join(["Broken links:", *broken]) if pages else "There is no site: run make docs."
        )
    print(f"{len(links):,} links on {len(pages)} pages, none broken.")
