"""The results file: JSON of the form {section: {scale: {row: {column: {figure: value}}}}}."""

import json


def load(path):
    return json.loads(path.read_text()) if path.exists() else {}


def merge(path, section, scale, rows):
    """Replaces the rows given, and keeps all others."""
    results = load(path)
    results.setdefault(section, {}).setdefault(f"{scale:g}", {}).update(rows)
    draft = path.with_name(path.name + ".new")
    draft.write_text(json.dumps(results, indent=1) + "\n")
    draft.replace(path)


def by_command(results):
    return {
        figures["command"]: figures
        for scales in results.values()
        for rows in scales.values()
        for row in rows.values()
        for figures in row.values()
    }
