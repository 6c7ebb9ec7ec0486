#!/usr/bin/env python3
"""Checks that each link in some Markdown files leads to a file that exists, and to a heading in it."""

import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit

FENCE = re.compile(r"^ *```.*?^ *```", re.MULTILINE | re.DOTALL)
CODE = re.compile(r"`[^`\n]*`")
HEADING = re.compile(r"^#{1,6} +(.*?) *$", re.MULTILINE)
# In a link or a picture, or in the definition of a reference.
TARGET = re.compile(r"\]\(([^)\s]*)[^)]*\)|^\[[^]\n]+\]: +(\S+)", re.MULTILINE)


def prose(text: str) -> str:
    """The text without its blocks of code, on the same lines."""
    return FENCE.sub(lambda block: "\n" * block[0].count("\n"), text)


def anchors(text: str) -> Iterator[str]:
    r"""The headings' anchors, as GitHub makes them.

    >>> list(anchors("# A `b_c`, [d-e](f.md)\n```\n# remark\n```\n## Cost\n## Cost"))
    ['a-b_c-d-e', 'cost', 'cost-1']
    """
    seen = Counter[str]()
    for heading in HEADING.findall(prose(text)):
        anchor = re.sub(r"[^\w -]", "", TARGET.sub("", heading).lower()).replace(" ", "-")
        yield f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor
        seen[anchor] += 1


def links(text: str) -> Iterator[tuple[int, str]]:
    r"""Each link's line and target.

    >>> list(links("`f[0](x)` [`a`](b.md#c)\n```\n[d](e)\n```\n![f](g.svg 'h')\n[i]: j.md"))
    [(1, 'b.md#c'), (5, 'g.svg'), (6, 'j.md')]
    """
    for number, line in enumerate(prose(text).splitlines(), 1):
        for inline, reference in TARGET.findall(CODE.sub("code", line)):
            yield number, inline or reference


def fault(page: Path, link: str) -> str | None:
    """What is wrong with a link. Those to other sites are not followed.

    >>> readme = Path(__file__).parent.parent / "README.md"
    >>> [fault(readme, link) for link in ["#clinker", "docs", "https://example.org", "#no", "no.md"]]
    [None, None, None, 'there is no such heading', 'there is no such file']
    """
    parts = urlsplit(link)
    if parts.scheme:
        return None
    target = page.parent / unquote(parts.path) if parts.path else page
    if not target.exists():
        return "there is no such file"
    has_heading = parts.fragment and target.suffix == ".md"
    if has_heading and unquote(parts.fragment) not in anchors(target.read_text("utf-8")):
        return "there is no such heading"
    return None


def main() -> str | None:
    faults = [
        f"{page}:{line}: {link}: {why}"
        for page in map(Path, sys.argv[1:])
        for line, link in links(page.read_text("utf-8"))
        if (why := fault(page, link))
    ]
    return "\n".join(faults) or None


if __name__ == "__main__":
    sys.exit(main())
