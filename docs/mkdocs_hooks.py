"""Adds the files outside docs/ to the site. Links are written for a repository browser."""

import posixpath
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel
from mkdocs.structure.pages import Page

ROOT = Path(__file__).parent.parent
# For each repository path outside docs/, its path in the site's sources.
SITE_PATHS = {
    "README.md": "index.md",
    "CHANGELOG.md": "CHANGELOG.md",
    "CONTRIBUTING.md": "CONTRIBUTING.md",
    "LICENSE": "license.md",
} | {f"examples/{path.name}": f"examples/{path.stem}.md" for path in ROOT.glob("examples/*.py")}
REPOSITORY_PATHS = {site_path: path for path, site_path in SITE_PATHS.items()}
RELATIVE_LINK = re.compile(r"(?<=\]\()[^)#:\s]+(?=[)#])")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    for path, site_path in SITE_PATHS.items():
        content, inclusion = (ROOT / path).read_text("utf-8"), InclusionLevel.INCLUDED
        if not path.endswith(".md"):
            language = "python" if path.endswith(".py") else "text"
            content = f"# {path}\n\n```{language}\n{content}```\n"
            inclusion = InclusionLevel.NOT_IN_NAV
        files.append(File.generated(config, site_path, content=content, inclusion=inclusion))
    return files


def on_page_markdown(markdown: str, page: Page, config: MkDocsConfig, files: Files) -> str:
    site_path = page.file.src_uri
    directory = posixpath.dirname(REPOSITORY_PATHS.get(site_path, f"docs/{site_path}"))

    def rewrite_link(link: re.Match[str]) -> str:
        path = posixpath.normpath(posixpath.join(directory, link[0]))
        target = SITE_PATHS.get(path, path.removeprefix("docs/"))
        return posixpath.relpath(target, posixpath.dirname(site_path) or ".")

    if site_path.startswith(("api/", "examples/", "CHANGELOG", "CONTRIBUTING")):
        # A search for a topic ranks its page in the manual first.
        page.meta["search"] = {"boost": 0.3}
    return RELATIVE_LINK.sub(rewrite_link, markdown)
