"""Write docs/notes.md from the table of note codes.

python docs/generate_notes.py
"""

from pathlib import Path

from treeaudit_core.reports.note_codes import NOTE_CODES

PAGE = Path(__file__).with_name("notes.md")
OPENING = """\
<!-- Written by generate_notes.py from core/treeaudit_core/reports/note_codes.py. -->
# Notes

Every report has `notes`. A note explains a null, states an assumption, or warns that a figure can
mislead. It is not an [error](errors.md), and it does not judge the model as a
[finding](findings.md) does.

```json
{"code": "no_policy", "message": "`verdict` is null, because no `policy` was sent."}
```

The `message` gives the details of your case, and its wording may change. Programs should go
by `code`, and accept codes that they do not know, since later releases add more.
"""


def page() -> str:
    lines = [OPENING]
    for topic, meanings in NOTE_CODES.items():
        lines += [f"## {topic}", "", "| Code | What it means for you |", "|---|---|"]
        lines += [f"| `{code}` | {meaning} |" for code, meaning in meanings.items()]
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page())
