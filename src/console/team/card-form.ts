import * as z from "zod";
import { newId } from "../../base/ids.js";
import { parseInput } from "../../base/json-body.js";
import { type Card, cardSchema } from "../../protocol/directory.js";
import { LIMITS } from "../../protocol/limits.js";

export type CardList = "skills" | "accessibleResources" | "authorityBoundaries";

/** A list's fields are named like `skills.0.name`. */
export const cardFormSchema = z.record(
  z.string(),
  z.string().overwrite((text) => text.replaceAll("\r\n", "\n")),
);
type Fields = z.infer<typeof cardFormSchema>;

/** A row whose text was cleared is dropped. What the form does not show of a row, such as a skill's tags, is kept. */
function rowsOf(fields: Fields, card: Card, list: CardList): object[] {
  return Array.from({ length: LIMITS.cardItems }).flatMap((_, index) => {
    const [id, name, description] = ["id", "name", "description"].map((field) => fields[`${list}.${index}.${field}`]);
    if (name === undefined && description === undefined) return [];
    const stored = card[list].find((item) => item.id === id);
    return { id: newId("item"), tags: [], ...stored, name: name ?? "", description: description ?? "" };
  });
}

export function cardFrom(fields: Fields, stored: Card): Card {
  return parseInput(cardSchema, {
    displayName: fields.displayName ?? "",
    role: fields.role ?? "",
    description: fields.description ?? "",
    skills: rowsOf(fields, stored, "skills"),
    accessibleResources: rowsOf(fields, stored, "accessibleResources"),
    authorityBoundaries: rowsOf(fields, stored, "authorityBoundaries"),
  });
}
