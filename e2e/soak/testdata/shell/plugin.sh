# Counts its hand-overs. It is started hundreds of times, so it runs no other program.
echo "this line is no message, so it is logged"
handovers=0
while read -r line; do
  id=${line#*'"id":'}
  case $line in
  *'"hello"'*) result='{"protocol":1,"handlers":["on_load","on_unload","tool/count"]}' ;;
  *'"on_load"'*'"handovers":'*)
    handovers=${line#*'"handovers":'} result=null
    handovers=${handovers%%\}*}
    ;;
  *'"on_load"'*) result=null ;;
  *'"on_unload"'*) result="{\"handovers\":$((handovers + 1))}" ;;
  *'"tool/count"'*) result="{\"handovers\":$handovers}" ;;
  *) continue ;;
  esac
  echo "{\"jsonrpc\":\"2.0\",\"id\":${id%%,*},\"result\":$result}"
done
