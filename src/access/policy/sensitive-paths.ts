// Every function here takes folded names. In the lists, `*` is any text and `(a|b)` is either.

function anyOf(globs: string): RegExp {
  const sources = globs.trim().replaceAll(".", "\\.").replaceAll("*", ".*").replaceAll("(", "(?:").split(/\s+/);
  return new RegExp(`^(?:${sources.join("|")})$`, "s");
}

const GIT_DATA = anyOf("*.git .hg .svn .jj");
const CCD_STATE = anyOf(".ccd .ccdignore .ccd-draft*");

const CREDENTIALS = anyOf(`
  .env* *.env .flaskenv .dev.vars* .direnv
  .ssh .gnupg .aws .azure .kube .password-store .terraform .pulumi .oci keychains keyrings
  id_(rsa|dsa|ecdsa|ed25519)* ssh_host_*_key
  *.(pem|key|p8|p12|pfx|pkcs12|ppk|jks|keystore|kdbx|gpg|keytab|keychain|keychain-db|ovpn)(|.bak|.old|.orig|.txt|~)
  *.(tfstate|tfstate.backup|tfvars|tfvars.json|kubeconfig) kubeconfig .terraformrc credentials.tfrc.json
  (.|_)netrc .npmrc .yarnrc.yml .pypirc .pgpass pgpass.conf .my.cnf .mylogin.cnf .htpasswd .git-credentials
  .s3cfg .boto .dockercfg .vault-token .vault_pass* .claude.json* .*_history
  (|.)(secrets|credentials) (|.|*.)(secret|secrets|credentials).(json|yml|yaml|toml|ini|txt|xml|csv|properties|db)
  auth.json client_secret*.json service(|-|_)account*.json application_default_credentials.json
`);
const CREDENTIALS_IN_FOLDER = anyOf(`
  .docker/config.json .config/(gh|gcloud|hub|op|rclone) .m2/settings*.xml .gradle/gradle.properties
  .claude/(projects|history.jsonl|settings.local.json) .codex/(sessions|history.jsonl)
`);

const NEVER_WRITTEN = anyOf(`
  .(git|ccd|docker|npm|cursor|aider|rg|fd|)ignore .git(attributes|modules|config) .lfsconfig head
  .husky .githooks .git-hooks githooks git-hooks .hooks .huskyrc* .pre-commit-*.(yml|yaml)
  (|.)lefthook* .lintstagedrc* lint-staged.config.* .overcommit.yml (|.)simple-git-hooks.*
  (pre|post)-(commit|push|merge|checkout|rebase|rewrite|receive) (|prepare-)commit-msg
  (claude|agents|agent|gemini|qwen|warp)(|.*).md skill.md copilot-instructions.md *.(instructions|prompt).md
  .(claude|claude-plugin|codex|agents|cursor|gemini|windsurf|continue|roo|kiro|junie|amazonq|opencode|cline)
  .(cursor|windsurf|cline|roo|)rules .roomodes .aider* (|.)mcp.json opencode.json*
  .github .gitlab .gitlab-ci* .gitea .forgejo .circleci .buildkite .woodpecker* .teamcity .tekton .semaphore
  .(travis|drone|cirrus).(yml|yaml) (|.)appveyor.yml jenkinsfile* (|.)azure-pipelines* bitbucket-pipelines.yml
  (cloudbuild|buildspec).(yml|yaml|json)
  .vscode .idea .vs .zed .fleet .run .helix .devcontainer* .gitpod* *.code-workspace *.sublime-(project|build)
  .(exrc|vimrc|nvimrc|lvimrc|nvim.lua|lazy.lua|dir-locals.el|emacs|emacs.d|gdbinit|lldbinit|rprofile|irbrc)
  (|.)mise(|.*).toml .mise .tool-versions .(bash|zsh|ksh|csh)rc .(|bash_|z)profile .z(shenv|login) .bash_log(in|out)
  .yarnrc .yarn .pnpmfile.* .pnp.* node_modules .venv site-packages (site|user)customize.py *.pth
`);

const BUILD_MANIFEST = anyOf(`
  package.(json|json5|yaml) package-lock.json npm-shrinkwrap.json pnpm-*.yaml *.(lock|lockb) bunfig.toml deno.json*
  *.config.(js|cjs|mjs|ts|cts|mts) .*rc.(js|cjs|mjs|ts) .(eslint|babel|prettier|mocha)rc* (gulp|grunt)file.*
  (turbo|nx|project|composer).json *.(gyp|gypi)
  pyproject.toml setup.(py|cfg) (requirements|constraints)*.(txt|in) pipfile (tox|pytest).ini (noxfile|conftest).py
  environment.(yml|yaml) (uv|pixi).toml pip.conf
  cargo.toml build.rs .cargo rust-toolchain* go.(mod|sum|work) build.zig* mix.exs build.sbt *.cabal stack.yaml
  (|gnu)makefile makefile.(am|in) *.(mk|cmake|bazel|bzl|nix) cmakelists.txt meson.build configure configure.ac
  .bazelrc (|.)justfile taskfile.(yml|yaml) (gem|rake|pod|brew|proc|vagrant|fast)file *.(gemspec|podspec)
  pom.xml build.xml *.gradle *.gradle.kts gradle(|-wrapper).properties (gradlew|mvnw)(|.bat|.cmd) .mvn
  *.(csproj|fsproj|vbproj|vcxproj|sln|props|targets|pbxproj) nuget.config package.swift pubspec.yaml
  (docker|container)file* *.dockerfile (|docker-)compose(|.*).(yml|yaml)
`);

export type HiddenName = "git_data" | "ccd_state" | "credentials";

export function hiddenName(name: string, parent: string): HiddenName | undefined {
  if (GIT_DATA.test(name)) return "git_data";
  if (CCD_STATE.test(name)) return "ccd_state";
  const inDotFolder = parent.startsWith(".") && CREDENTIALS_IN_FOLDER.test(`${parent}/${name}`);
  return inDotFolder || CREDENTIALS.test(name) ? "credentials" : undefined;
}

export function hiddenPath(names: readonly string[]): HiddenName | undefined {
  return names.map((name, index) => hiddenName(name, names[index - 1] ?? "")).find(Boolean);
}

export function isNeverWritten(names: readonly string[]): boolean {
  // A file named HEAD turns its folder into a repository whose config Git obeys. A folder of that name is harmless.
  return names.some((name, index) => NEVER_WRITTEN.test(name) && (name !== "head" || index === names.length - 1));
}

/** Whether a shared folder lies in one such as `.github`. The worktrees that agents keep there are ordinary projects. */
export function liesInNeverWritten(names: readonly string[]): boolean {
  return names.some(
    (name, index) => name.startsWith(".") && NEVER_WRITTEN.test(name) && names[index + 1] !== "worktrees",
  );
}

export function isBuildManifest(names: readonly string[]): boolean {
  return names.some((name) => BUILD_MANIFEST.test(name));
}
