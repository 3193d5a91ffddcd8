import * as z from "zod";

// Codex has no switch for "no tools", so this is a denylist. self-check.ts notices when it falls behind.
const FEATURES_OFF = [
  ["apps", "plugins", "remote_plugin", "hooks", "memories", "goals", "tool_suggest", "skill_mcp_dependency_install"],
  ["shell_tool", "unified_exec", "shell_snapshot", "code_mode", "code_mode_only", "sleep_tool"],
  ["view_image", "image_generation", "browser_use", "computer_use", "multi_agent", "multi_agent_v2"],
  ["model_catalog_lookup", "model_catalog_in_context", "workspace_dependencies", "unbounded_connection_retries"],
].flat();

const OFF = { enabled: false } as const;

export const LOCKDOWN_CONFIG = {
  features: Object.fromEntries(FEATURES_OFF.map((feature) => [feature, false])),
  agents: OFF,
  analytics: OFF,
  tools: { update_plan: OFF, experimental_request_user_input: OFF },
  skills: { include_instructions: false, bundled: OFF },
  cloud: { skills: OFF },
  include_environment_context: false,
  include_permissions_instructions: false,
  include_apps_instructions: false,
  include_collaboration_mode_instructions: false,
  web_search: "disabled",
  project_doc_max_bytes: 0,
  // Our working folder may lie inside a repository, whose settings and skills Codex would look for.
  project_root_markers: [],
  notify: [],
  developer_instructions: "",
  // The default cuts the middle out of a page of a file.
  tool_output_token_limit: 100_000,
} as const;

export const LOCKDOWN_THREAD = { sandbox: "read-only", approvalPolicy: "never" } as const;

export const catalogSchema = z.object({ models: z.array(z.looseObject({})).min(1) });

/** A model's catalog entry brings tools that no setting removes, among them `exec` and `apply_patch`. */
export function lockedCatalog({ models }: z.infer<typeof catalogSchema>): string {
  const toolless = {
    tool_mode: "direct",
    multi_agent_version: null,
    experimental_supported_tools: [],
    apply_patch_tool_type: null,
    supports_search_tool: false,
  };
  return JSON.stringify({ models: models.map((model) => ({ ...model, ...toolless })) });
}
