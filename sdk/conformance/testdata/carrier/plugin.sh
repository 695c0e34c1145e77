exec jq --null-input --unbuffered --compact-output '
foreach (inputs | select(.id)) as {$id, $method, params: {$input}} ({state: []};
  .result = null
  | if $method == "hello" then
      .result = {protocol: 1, handlers: (["on_load", "on_unload", "hook/pre_tool_call", "hook/post_tool_call"]
        + (["grow", "size", "pick", "forward", "serial"] | map("tool/" + .)))}
    elif $method == "on_load" then .state = ($input // [])
    elif $method == "on_unload" then .result = .state
    elif $method == "tool/grow" then .state = (("x" * 1024) as $kilobyte | [range($input.size / 1024) | $kilobyte])
    elif $method == "tool/size" then .result = (.state | map(length) | add)
    elif $method == "hook/pre_tool_call" then .result = ($input | .args["~added"] = true)
    elif $method == "hook/post_tool_call" then .result = {result: $input.result}
    else . end;
  {jsonrpc: "2.0", id: $id, result})'
