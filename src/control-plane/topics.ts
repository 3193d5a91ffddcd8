/** What the notifier carries. */
export const TOPIC = {
  /** The cursor of a newly stored event. */
  storedEvent: (endpointId: string): string => `stored:${endpointId}`,
  /** A passing event, as a frame. */
  passingEvent: (endpointId: string): string => `passing:${endpointId}`,
  messageChanged: (messageId: string): string => `message:${messageId}`,
  /** The id of a device that was revoked. */
  deviceCutOff: "device-cut-off",
  /** Something that the console shows of this person or team has changed. */
  news: (personOrTeamId: string): string => `news:${personOrTeamId}`,
  /** The time of a grant's new deadline. */
  deadline: "deadline",
} as const;
