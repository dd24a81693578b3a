from spantap_guest import Call, Json, Plugin


# The class of this name is the plugin.
class Mapper(Plugin):
    def describe(self) -> Json:
        # A plugin is given only the paths that it declares. wit/plugin.wit lists every key.
        generate = {
            "name": "generate",
            "operation": "text_completion",
            "routes": ["POST /v1/generate"],
            "request": {"fields": ["model"]},
            "response": {"fields": ["input_tokens", "output_tokens"]},
        }
        return {"name": "acme", "version": "0.1.0", "apis": [generate]}

    def on_request(self, call: Call, body: Json) -> None:
        call.request_model(body.get("model"))

    def on_response(self, call: Call, body: Json) -> None:
        call.usage("input_tokens", body.get("input_tokens"))
        call.usage("output_tokens", body.get("output_tokens"))
