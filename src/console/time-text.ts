// The server and the browser both write times with this, so a page does not change when its script starts.

export const TIME_STYLES = ["ago", "left", "clock"] as const;
export type TimeStyle = (typeof TIME_STYLES)[number];

export function spanText(ms: number): string {
  const seconds = Math.floor(ms / 1000);
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  if (ms < 1000) return `${Math.max(ms, 0)} ms`;
  if (minutes < 1) return `${seconds} s`;
  if (hours < 1) return `${minutes} min`;
  return hours < 48 ? `${hours} h ${minutes % 60} min` : `${Math.round(hours / 24)} days`;
}

export function timeText(style: TimeStyle, at: number, now: number): string {
  if (style === "ago") return now - at < 60_000 ? "just now" : `${spanText(now - at).replace(/ h .*/, " h")} ago`;
  if (style === "left") return at - now < 1000 ? "ending" : `${spanText(at - now)} left`;
  return CLOCK.format(at);
}

const CLOCK = new Intl.DateTimeFormat(undefined, {
  month: "short",
  day: "numeric",
  hour: "2-digit",
  minute: "2-digit",
  second: "2-digit",
});
