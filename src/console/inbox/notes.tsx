import type { FC } from "hono/jsx";
import { notesReadUpTo, selectNotes } from "../../control-plane/messages/notes.js";
import type { Person, View } from "../../control-plane/plane.js";
import { opaqueObject } from "../../protocol/fields.js";
import { readRequest } from "../../protocol/payloads.js";
import { NEWEST, PAGE_SIZE, type Paged, pageOf } from "../paging.js";
import { Avatar, Badge, Form, Name, Pager, Row, Section, type Someone, Time } from "../ui/parts.js";

/** A longer note is folded, so that it does not bury the others. */
const PREVIEW_LENGTH = 600;

interface Note extends Someone {
  id: string;
  position: number;
  deviceName: string;
  createdAt: number;
  text: string;
  unread: boolean;
}

/** The only payloads that the console reads: a note is written to be shown here. */
export async function listNotes(view: View, person: Person, before = NEWEST): Promise<Paged<Note>> {
  const readUpTo = await notesReadUpTo(view, person);
  const rows = await selectNotes(view, person)
    .innerJoin("payloads", "payloads.messageId", "messages.id")
    .innerJoin("principals", "principals.id", "messages.senderId")
    .innerJoin("devices", "devices.id", "messages.senderDeviceId")
    .select(["messages.id", "position", "messages.createdAt", "json", "handle", "displayName", "name as deviceName"])
    .where("position", "<", before)
    .orderBy("position", "desc")
    .limit(PAGE_SIZE + 1)
    .execute();
  return pageOf(
    rows.map(({ json, ...row }) => ({
      ...row,
      text: readRequest(opaqueObject.parse(JSON.parse(json))).text,
      unread: row.position > readUpTo,
    })),
  );
}

const NoteRow: FC<{ note: Note }> = ({ note }) => (
  <Row id={note.id} mark={<Avatar person={note} />}>
    <p class="line">
      <Name person={note} />
      {note.unread && <Badge tone="busy">New</Badge>}
    </p>
    <p class="muted small">
      From <bdi>{note.deviceName}</bdi> · <Time at={note.createdAt} as="ago" />
    </p>
    {note.text.length > PREVIEW_LENGTH ? (
      <details>
        <summary>{note.text.slice(0, 80).toWellFormed()}…</summary>
        <p class="prose">{note.text}</p>
      </details>
    ) : (
      <p class="prose">{note.text}</p>
    )}
  </Row>
);

export const Notes: FC<{ notes: Paged<Note>; isFirst: boolean }> = ({ notes, isFirst }) => {
  const [newest] = notes.items;
  const markRead = newest?.unread && (
    <Form to={`/notes/${newest.id}/read`}>
      <button type="submit" class="quiet">
        Mark as read
      </button>
    </Form>
  );
  return (
    <Section id="notes" title="Notes" action={markRead}>
      <ul class="card rows">
        {notes.items.map((note) => (
          <NoteRow note={note} />
        ))}
      </ul>
      <Pager to="/" isFirst={isFirst} older={notes.older} />
    </Section>
  );
};
