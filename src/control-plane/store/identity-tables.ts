export interface PrincipalRow {
  id: string;
  handle: string;
  displayName: string;
  /** A sample user, who is let in only while the server runs with sample users. */
  sample: number;
  createdAt: number;
}

export interface DeviceRow {
  id: string;
  principalId: string;
  name: string;
  createdAt: number;
  revokedAt: number | null;
}

export interface IdentityTables {
  principals: PrincipalRow;
  devices: DeviceRow;
  tokens: { hash: string; deviceId: string; createdAt: number };
  teams: { id: string; name: string; createdAt: number };
  members: { teamId: string; principalId: string; role: "admin" | "member"; joinedAt: number };
}
