import type { FC } from "hono/jsx";
import { Link } from "../ui/parts.js";

export const ACTIVITY_LEAD = "What happened, and when. What was said is read on your own device.";

export const ActivityTabs: FC<{ current: "asks" | "audit" }> = ({ current }) => (
  <nav class="tabs" aria-label="Activity">
    <Link to="/activity" current={current === "asks"}>
      Asks
    </Link>
    <Link to="/activity/audit" current={current === "audit"}>
      Audit
    </Link>
  </nav>
);
