"""Core names an input or option in backticks. Each front end says it here in its own terms."""

import re
from collections.abc import Collection

from .catalog import AnyEntry

# `n_refits` or `decimal=comma`. What "is null" is a field of the report, whatever its name.
_NAMED = re.compile(r"`(\w+)(?:=([^`\s]+))?`(?! (?:is|are) null)")
_USE_AT_SIGN = "With curl, put @ before the file name: -F models=@FILE, or --data-binary @FILE."
_CURL_ADVICE = {
    "empty_file": _USE_AT_SIGN,
    "file_name_sent": _USE_AT_SIGN,
    "truncated_archive": "With curl, send it with --data-binary or -F, since -d alters a file.",
}


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def for_command(message: str, entry: AnyEntry) -> str:
    names = {one.name for one in entry.inputs[1:]} | {one.name for one in entry.options}
    names |= {"candidate"} if entry.recommended else set()
    switches = {one.name for one in entry.options if one.kind is bool}

    def reworded(match: re.Match[str]) -> str:
        name, value = match.groups()
        if name not in names:
            return match[0]
        if name in switches:
            return flag(f"no_{name}" if value == "false" else name)
        return f"{flag(name)} {value}" if value else flag(name)

    return _NAMED.sub(reworded, message)


def for_http(message: str, code: str, entry: AnyEntry, sent: Collection[str]) -> str:
    """Options already read as query parameters. Add how to send a part that was not sent."""
    named = {match[1] for match in _NAMED.finditer(message)}
    absent = [one.part for one in entry.inputs if one.name in named and one.part not in sent]
    advice = [_CURL_ADVICE[code]] if code in _CURL_ADVICE else map(how_to_send, absent)
    return " ".join([message, *advice])


def how_to_send(part: str) -> str:
    return f"With curl, add -F {part}=@FILE."
