export function bump(_ctx, event) {
  event.count += 1;
  return event;
}
