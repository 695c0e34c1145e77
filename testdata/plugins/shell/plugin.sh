# The whole protocol, with no SDK. Its state is a count of hand-overs.
echo "this line is no message, so it is logged"
exec jq --unbuffered -nc '
  foreach inputs as $m (0;
    if $m.method == "on_load" then $m.params.input // 0 else . end;
    . as $handovers | $m | select(.id) | {jsonrpc: "2.0", id, result: (
      if .method == "hello" then {protocol: 1, handlers: ["on_load", "on_unload", "tool/shout"]}
      elif .method == "on_unload" then $handovers + 1
      elif .method == "tool/shout" then {text: (.params.input.text | ascii_upcase), handovers: $handovers}
      else null end)})'
