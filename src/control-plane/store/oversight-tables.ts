import type { Generated } from "kysely";
import type { ApprovalKind } from "../../protocol/approvals.js";
import type { ReportedShare } from "../../protocol/shares.js";

/** What bridges report of their owners' affairs. No rule of access reads these. */
export interface OversightTables {
  shares: ReportedShare & { position: Generated<number> };
  /** One for each turn that needs its owner, for as long as it does. */
  approvals: {
    messageId: string;
    id: string;
    ownerId: string;
    kind: ApprovalKind;
    question: string | null;
    createdAt: number;
    expiresAt: number;
  };
}
