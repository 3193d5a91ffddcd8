import { startPostgres } from "../support/postgres.js";

export default async function setup(project) {
  // Durability is the chaos run's subject. Here it would only slow the making of a database for each test.
  const postgres = await startPostgres({ fsync: "off" });
  project.provide("postgres", postgres.url);
  return postgres.remove;
}
