"""The page at `/docs`: each route with an example and the shape of its reply, made from the OpenAPI schema."""

import json
import re
from typing import Any

import jinja2

Schema = dict[str, Any]

_SAMPLES = {"string": "", "integer": 0, "number": 0.0, "boolean": False, "null": None}


def api_page(api: Schema) -> str:
    schemas = api.get("components", {}).get("schemas", {})
    routes = [
        _route(method.upper(), path, operation, schemas)
        for path, methods in api["paths"].items()
        for method, operation in methods.items()
    ]
    shapes = {
        name: [(field, _type(value), value.get("description", "")) for field, value in schema["properties"].items()]
        for name, schema in schemas.items()
        if "properties" in schema and "ValidationError" not in name
    }
    templates = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
    return templates.get_template("docs.html").render(info=api["info"], routes=routes, shapes=shapes)


def _route(method: str, path: str, operation: Schema, schemas: Schema) -> Schema:
    bodies = operation.get("requestBody", {}).get("content", {})
    url = re.sub(r"\{(\w+)}", lambda match: f"${match[1].upper()}", path)
    parameters = [one for one in operation.get("parameters", ()) if one["in"] != "path"]
    url += "".join(f"?{one['name']}=${one['name'].upper()}" for one in parameters if one.get("required"))
    example, body = "curl" if method == "GET" else f"curl -X {method}", None
    if "multipart/form-data" in bodies:
        example, body = f"{example} -F files=@film.dcm", "a form with files, or one file"
    elif bodies:
        schema = bodies["application/json"]["schema"]
        example += f" --json '{json.dumps(_sample(schema, schemas))}'"
        body = _type(schema)
    status, reply = next(iter(operation["responses"].items()))
    shape = reply.get("content", {}).get("application/json", {}).get("schema")
    return {
        "title": f"{method} {path}",
        "description": operation.get("description", ""),
        "example": f'{example} "$SERVER{url}"',
        "parameters": [(one["name"], _type(one["schema"]), one.get("description", "")) for one in parameters],
        "body": body,
        "reply": f"{status} {_type(shape) if shape else ''}",
    }


def _type(schema: Schema) -> str:
    if "$ref" in schema:
        name = str(schema["$ref"].rpartition("/")[2])
    elif "anyOf" in schema:
        name = " or ".join(map(_type, schema["anyOf"]))
    elif "enum" in schema:
        name = " | ".join(schema["enum"])
    elif "prefixItems" in schema:
        name = f"[{', '.join(map(_type, schema['prefixItems']))}]"
    elif "items" in schema:
        name = f"list of {_type(schema['items'])}"
    else:
        name = schema.get("type", "any")
    return f"{name}, by default {json.dumps(schema['default'])}" if schema.get("default") else name


def _sample(schema: Schema, schemas: Schema) -> Any:
    """Return the smallest value of a schema, to fill in."""
    if "$ref" in schema:
        return _sample(schemas[schema["$ref"].rpartition("/")[2]], schemas)
    if "enum" in schema:
        return schema["enum"][0]
    if schema.get("type") == "object":
        return {name: _sample(schema["properties"][name], schemas) for name in schema.get("required", ())}
    return _SAMPLES.get(schema.get("type", "null"), [])
