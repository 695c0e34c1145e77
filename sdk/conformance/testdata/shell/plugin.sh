# Each message changes jq's state, and leaves the lines to send in .out.
exec jq --null-input --unbuffered --compact-output '
def send(message): .out += [{jsonrpc: "2.0"} + message];
def notify($method; $params): send({method: $method, params: $params});
def log($message): notify("log"; {level: "info", message: $message});
def reply($id; $result): send({id: $id, result: $result});
def fail($id; $message; $data): send({id: $id, error: {code: 1, message: $message, data: $data}});

# The call waits in .asking under the id of its request, which is its own.
def ask($call; $method; $input):
  .asking["\($call.id)"] = $call | send({id: $call.id, method: $method, params: {parent: $call.id, input: $input}});

def resume($reply):
  .asking["\($reply.id)"] as {$id, $method, params: {$input}} | $reply.result.value as $value
  | if $reply.error and $method == "tool/rescue" then reply($id; $reply.error | {message} + (.data | {code, plugin}))
    elif $reply.error then send($reply)
    elif $method == "tool/announce" then reply($id; $value | {payload, answer})
    elif $method == "tool/peers" then reply($id; $value | map("\(.name) \(.version) \(.state)"))
    elif $method == "tool/swap" then reply($id; $reply.result.context[$input.get])
    else reply($id; $value) end;

def decide($id; $event):
  if $event.verdict == "change" then reply($id; $event + {changed: true})
  elif $event.verdict == "deny" then fail($id; "not this"; {code: "denied"})
  elif $event.verdict == "answer" then fail($id; ""; {answer: $event.value})
  elif $event.verdict == "retry" then fail($id; ""; {retry: {tool: "peer/echo", args: {again: true}}})
  elif $event.verdict == "crash" then fail($id; "boom in a hook"; null)
  else reply($id; null) end;

def serve($call):
  $call as {$id, $method, $params} | $params.input as $in | ($method | sub("^[^/]*/"; "")) as $event
  | if $method == "hello" then . + ($params | {config, data_dir}) | reply($id; {protocol: 1, handlers: (
      ["on_load", "on_reload", "on_unload", "can_handle/summarize"] + ($params | ["tool/" + .tools[], "hook/" + .events[], .offers[]]))})
    elif $method == "on_load" then . + {state: $in, state_version: ($params.state_version // "")}
      | reply($id; {tools: [{name: "added", description: "Known only at run time", parameters: {type: "object", required: ["n"]}}]})
    elif $method == "on_reload" and $in.greeting == "rude" then fail($id; "mind your manners"; null)
    elif $method == "on_reload" then .config = $in | reply($id; null)
    elif $method == "on_unload" then reply($id; {before: .state})
    elif $method == "cancel" then log("cancelled \(.waiting.tag)") | reply($params.id; null)
    elif $event == "echo" or $event == "dashed-name" then reply($id; $in.value)
    elif $event == "added" then reply($id; {$event, n: $in.n})
    elif $event == "describe" then reply($id; {config, data_dir, state, state_version, $event} + ($params | {task_id, source, caller, trace_headers: {traceparent, tracestate}}))
    elif $event == "refuse" and $in.deny then fail($id; "not you"; {code: "denied"})
    elif $event == "refuse" then fail($id; "no such city"; {code: "tool_error"})
    elif $event == "crash" then fail($id; "boom"; null)
    elif $event == "relay" or $event == "rescue" then ask($call; "call_tool"; $in)
    elif $event == "announce" then ask($call; "emit"; {event: "decide", payload: $in})
    elif $event == "peers" then ask($call; "plugins"; {})
    elif $event == "shared" then ask($call; "shared_config"; {plugin: "peer"})
    elif $event == "use_skill" then ask($call; "call_skill"; {skill: "summarize", args: $in})
    elif $event == "swap" then notify("set"; {parent: $id, key: $in.set, value: $in.value}) | ask($call; "call_tool"; {tool: "peer/copy"})
    elif $event == "talk" then notify("log"; {level: "warn", message: "careful", fields: {n: 1}}) | reply($id; null)
    elif $event == "wait" then .waiting = {$id, tag: $in.tag, config} | log("waiting \($in.tag)")
    elif $event == "release" then reply(.waiting.id; .waiting.config.greeting) | reply($id; null)
    elif $event == "decide" then decide($id; $in)
    elif $method == "model/acme/tiny-1.5" then reduce $in.words[] as $word (.; notify("chunk"; {parent: $id, value: $word})) | reply($id; {model: $event})
    elif $method == "skill/summarize" then reply($id; {summary: $in.text[:5]})
    elif $method == "can_handle/summarize" then reply($id; $in.input | contains("summar"))
    elif $method == "slot/session" then reply($id; {slot: $event})
    else reply($id; {handled: $event}) end;

foreach inputs as $message ({};
  .out = [] | if $message.method then serve($message) else resume($message) end;
  .out[])'
