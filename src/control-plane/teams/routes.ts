import { teamRoutes as routes } from "../../protocol/routes/teams.js";
import type { Api } from "../api.js";
import { createInvite } from "../enrolment/invites.js";
import type { Plane } from "../plane.js";
import { ruleServer } from "../serve-rule.js";
import { getCard, updateCard } from "./cards.js";
import { readDirectory } from "./directory.js";
import { listMembers, removeMember, setMember } from "./members.js";
import { createTeam } from "./teams.js";

export function serveTeams(api: Api, plane: Plane): void {
  const { reads, writes } = ruleServer(api, plane);
  writes(routes.create, (tx, caller, { body }) => createTeam(tx, caller, body().name));
  writes(routes.invite, (tx, caller, { body }) => createInvite(tx, caller, body()));
  reads(routes.listMembers, (view, caller, { query }) => listMembers(view, caller, query().team));
  writes(routes.setMember, (tx, caller, { param, query, body }) =>
    setMember(tx, caller, { person: param("person"), ...query() }, body().role),
  );
  writes(routes.removeMember, (tx, caller, { param, query }) =>
    removeMember(tx, caller, { person: param("person"), ...query() }),
  );
  reads(routes.directory, (view, caller, { query }) => readDirectory(view, caller, query().team));
  reads(routes.getCard, getCard);
  writes(routes.updateCard, (tx, caller, { body }) => updateCard(tx, caller, body()));
}
