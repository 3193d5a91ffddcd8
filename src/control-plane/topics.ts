/** What the notifier carries. */
export const TOPIC = {
  /** The cursor of a newly stored event. */
  storedEvent: (endpointId: string): string => `stored:${endpointId}`,
  /** A passing event, as a frame. */
  passingEvent: (endpointId: string): string => `passing:${endpointId}`,
  messageChanged: (messageId: string): string => `message:${messageId}`,
  deviceCutOff: (deviceId: string): string => `device:${deviceId}`,
  /** Something that the console shows of this person or team has changed. */
  news: (personOrTeamId: string): string => `news:${personOrTeamId}`,
  /** The time of a grant's new deadline. */
  deadline: "deadline",
} as const;
