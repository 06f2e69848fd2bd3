"""Write openapi.json from the app. `make openapi` runs this."""

import json
from pathlib import Path

from treeaudit_service.app import create_app
from treeaudit_service.settings import Settings

schema = json.dumps(create_app(Settings()).openapi(), indent=2, ensure_ascii=False)
Path(__file__).with_name("openapi.json").write_text(schema + "\n", encoding="utf-8")
