import * as z from "zod";

export const identitySchema = z.object({ principalId: z.string(), deviceId: z.string() }).meta({ id: "Identity" });
export type Identity = z.infer<typeof identitySchema>;
