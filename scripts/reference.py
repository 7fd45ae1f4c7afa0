"""usage: reference.py check|write

Makes the C reference in docs/ from the comments of the headers.
"""

import re
import sys
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

# The files of src/capi that a reader meets first. The others follow by name.
FIRST = ("error", "coro", "options", "task", "group", "scope", "task_handle", "channel")

PIECE = re.compile(
    r"(?P<comment>/\*.*?\*/)|(?P<directive>#(?:\\\n|[^\n])*)|(?P<gap>\n\n)"
    r'|extern "C" \{|\}[^\n]*|(?P<declaration>\w)',
    re.DOTALL,
)
CODE = re.compile(r"(`[^`]*`|<[\w/]+\.h>|\b(?:cw|CW|lua|luaL|LUA)_\w+\*?|\*\w+|\b__\w+)")


@dataclass
class Entry:
    """A comment, and the declarations that follow it."""

    comment: str
    names: list[str]
    code: list[str]


def uncomment(comment: str) -> str:
    lines = re.sub(r"^/\*+|\s*\*/$", "", comment).split("\n")
    lines = [re.sub(r"^\s*\* ?|^ ", "", line) for line in lines if "SPDX" not in line]
    return "\n".join(lines).strip("\n")


def prose(text: str) -> str:
    """Markdown, in which what the comment indents or aligns stays as it is."""
    paragraphs = []
    for paragraph in text.split("\n\n"):
        if re.search(r"^ |\S   ", paragraph, re.MULTILINE):
            paragraphs.append(f"```text\n{textwrap.dedent(paragraph)}\n```")
        else:
            paragraphs.append(CODE.sub(lambda word: f"`{word[0].strip('`')}`", paragraph))
    return "\n\n".join(paragraphs).replace("\n```\n\n```text\n", "\n\n")


def declaration_at(text: str, start: int) -> tuple[str, int]:
    """The declaration, without any function body, and where it ends."""
    depth, head = 0, ""
    for mark in re.compile(r"/\*.*?\*/|[{};]", re.DOTALL).finditer(text, start):
        before = text[start : mark.start()].rstrip()
        if mark[0] == "{" and depth == 0 and before.endswith(")"):
            head = before.removeprefix("CW_PT_FUNCTION_ ")
        depth += {"{": 1, "}": -1}.get(mark[0], 0)
        if depth == 0 and (mark[0] == ";" or mark[0] == "}" and head):
            return f"{head or before};", mark.end()
    raise ValueError(f"a declaration does not end: {text[start : start + 60]}")


def tidy(declaration: str) -> tuple[str, str]:
    """Its name, and how the reference shows it."""
    code = re.sub(r"(?<!typedef )\bstruct (?=cw_)", "", declaration)
    if "{" in code:
        name = code.split()[-1].rstrip(";")
        if re.search(r"\w_[;,)]", code):
            return name, f"typedef struct {name} {{ /* private */ }} {name};"
        field = re.compile(r"/\*\*.*?\*/", re.DOTALL)
        return name, field.sub(
            lambda it: "/* " + uncomment(it[0]).replace("\n", "\n   * ") + " */", code
        )
    code = " ".join(code.split())
    found = re.search(r"(\w+)(?:\)?\((?!\*)|\[|;)", code)
    if not found:
        raise ValueError(f"a declaration has no name: {code}")
    # A parameter is not split.
    words = code.replace(" ", "\0").replace(",\0", ", ")
    lines = textwrap.wrap(words, 96, subsequent_indent=" " * (code.find("(") + 1))
    return found[1], "\n".join(lines).replace("\0", " ")


def macro(directive: str) -> tuple[str, str] | None:
    found = re.match(r"#define (CW_\w+)(\(.*?\))?", directive)
    return (found[1], found[0] if found[2] else directive) if found else None


def entries(text: str) -> Iterator[Entry]:
    entry, position = Entry("", [], []), 0
    while piece := PIECE.search(text, position):
        position, item = piece.end(), None
        if piece["gap"] or piece["comment"] and "clang-format" not in piece[0]:
            if entry.names:
                yield entry
            entry = Entry(uncomment(piece["comment"] or ""), [], [])
        elif piece["directive"]:
            item = macro(piece[0])
        elif piece["declaration"]:
            code, position = declaration_at(text, piece.start())
            item = tidy(code)
        if item and re.fullmatch(r"(cw|CW)_[^_]\w*[^_]", item[0]) and item[0] not in entry.names:
            entry.names.append(item[0])
            entry.code.append(item[1])


def read(header: str) -> tuple[str, list[Entry]]:
    """A header's opening comment, and its public entries."""
    text = Path("include", header).read_text().partition("/* ---- The rest is private")[0]
    opening, _, rest = text.partition("*/")
    return prose(uncomment(opening + "*/")), list(entries(rest + "\n\n"))


def is_constant(entry: Entry) -> bool:
    is_number = re.fullmatch(r"#define \w+ \w+", "\n".join(entry.code))
    return bool(is_number) and "\n\n" not in entry.comment


def row(constant: Entry) -> str:
    _, name, value = constant.code[0].split()
    meaning = " ".join(prose(constant.comment).split()).replace("|", "\\|")
    return f"| `{name}` | {value} | {meaning} |"


def section(title: str, introduction: str, contents: list[Entry]) -> str:
    parts = [f"## {title}", introduction]
    for are_constants, run in groupby(contents, is_constant):
        if are_constants:
            parts.append(
                "\n".join(["| constant | value | meaning |", "|---|---|---|", *map(row, run)])
            )
            continue
        for entry in run:
            parts += ["```h\n" + "\n".join(entry.code) + "\n```", prose(entry.comment)]
    return "\n\n".join(filter(None, parts))


def page(title: str, introduction: str, sections: list[str]) -> str:
    titles = [text.partition("\n")[0].removeprefix("## ") for text in sections]
    anchors = [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
    contents = "\n".join(f"- [{title}](#{anchor})" for title, anchor in zip(titles, anchors))
    note = "<!-- Generated by `make reference` from the comments of the headers. -->"
    parts = [f"# {title}", note, introduction, contents if len(sections) > 1 else "", *sections]
    return "\n\n".join(filter(None, parts)) + "\n"


def objects() -> Iterator[str]:
    """api.h, in sections. It is sorted by kind, so the files that it came from give the objects."""
    left = read("coweave/api.h")[1]
    files = {path.stem: path for path in sorted(Path("src/capi").rglob("*.rs"))}
    for path in dict.fromkeys([*(files[name] for name in FIRST), *files.values()]):
        source = path.read_text()
        names = set(re.findall(r"^pub .*?\b(?:fn|const|struct|type) (\w+)", source, re.MULTILINE))
        if path.stem == "error":
            names.add("CW_ECANCELED")
        own = [entry for entry in left if entry.names[0] in names]
        left = [entry for entry in left if entry not in own]
        own.sort(key=lambda entry: not entry.code[0].startswith("typedef struct"))
        if own:
            yield section(re.split(r"\.\s|:", source.removeprefix("//! "))[0], "", own)
    if left:
        raise ValueError(f"no file of src/capi defines {left[0].names[0]}")


def header_section(header: str) -> str:
    return section(f"`<{header}>`", *read(header))


def pages() -> dict[str, str]:
    introduction, common = read("coweave.h")
    others = (
        "[Protothreads](reference-protothreads.md), [TLS](reference-tls.md) and the "
        "[Lua bridge](reference-lua.md)"
    )
    introduction += f"\n\nThis page is `<coweave.h>`. {others} have their own."
    extras = sorted(Path("include/coweave/pt").glob("*.h"))
    protothreads = ["coweave/pt.h", *(f"coweave/pt/{path.name}" for path in extras)]
    return {
        "reference": page("C reference", introduction, [section("Macros", "", common), *objects()]),
        "reference-lua": page("C reference: the Lua bridge", "", [header_section("coweave/lua.h")]),
        "reference-tls": page(
            "C reference: TLS",
            "",
            [header_section(f"coweave/{name}.h") for name in ("tls", "lua_tls")],
        ),
        "reference-protothreads": page(
            "C reference: protothreads", "", [header_section(header) for header in protothreads]
        ),
    }


def main(action: str) -> None:
    made = pages()
    # The parser knows only the C that the headers use today, and must not lose an entry silently.
    for header in ("api", "lua", "tls"):
        declared = re.findall(r"\b(cw_\w+)\(", Path(f"include/coweave/{header}.h").read_text())
        for name in declared:
            if not any(f"{name}(" in text for text in made.values()):
                sys.exit(f"reference: {name} is missing")
    for name, text in made.items():
        path = Path(f"docs/{name}.md")
        if action == "write":
            path.write_text(text)
        elif path.read_text() != text:
            sys.exit(f"{path} is out of date: run `make reference`")


if __name__ == "__main__":
    if sys.argv[1:] not in (["check"], ["write"]):
        sys.exit(__doc__)
    main(sys.argv[1])
