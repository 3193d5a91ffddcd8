import type { FC } from "hono/jsx";
import * as z from "zod";
import { type Team, teamChoice } from "../../protocol/identity.js";
import { Link } from "../ui/parts.js";

export const teamQuery = z.object({ team: teamChoice });

export const TeamTabs: FC<{ to: string; teams: Team[]; currentId: string }> = ({ to, teams, currentId }) =>
  teams.length < 2 ? null : (
    <nav class="tabs" aria-label="Teams">
      {teams.map(({ id, name }) => (
        <Link to={to} query={{ team: id }} current={id === currentId}>
          {name}
        </Link>
      ))}
    </nav>
  );
