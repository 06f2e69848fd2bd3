import json
import random

from treeaudit_service.json_pieces import json_line


def drawn(rng, depth):
    size, kind = rng.randrange(4), rng.randrange(3 if depth else 1)
    if kind == 0:
        return rng.choice([None, True, -3, 0.25, "", 'a "≤"\n'])
    items = [drawn(rng, depth - 1) for _ in range(size)]
    return items if kind == 1 else {f'"key" {i}': item for i, item in enumerate(items)}


def test_the_pieces_make_one_line_of_compact_json():
    rng = random.Random(0)
    for value in (drawn(rng, 5) for _ in range(300)):
        expected = json.dumps(value, separators=(",", ":"), ensure_ascii=False)
        assert b"".join(json_line(value)).decode() == f"{expected}\n"


def test_no_piece_holds_more_than_one_row():
    report = {"comparison": {"rows": ["x" * 100] * 1000}}
    assert max(map(len, json_line(report))) == 102
