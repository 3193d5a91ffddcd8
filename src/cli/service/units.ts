/** A program for the platform to keep running. It holds no secret, because other users may read a unit. */
export interface Unit {
  name: string;
  argv: [string, ...string[]];
  /** Only what Node reads before our code runs. */
  env: Record<string, string>;
}

const DESCRIPTION = "ccd bridge, which answers your teammates' agents";

function systemdWord(word: string): string {
  return `"${word.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n").replaceAll("%", "%%")}"`;
}

export function systemdUnit({ argv: [program, ...args], env }: Unit): string {
  // systemd expands a variable in an argument, but not in the program's path.
  const words = [program, ...args.map((word) => word.replaceAll("$", () => "$$"))];
  return [
    "[Unit]",
    `Description=${DESCRIPTION}`,
    "",
    "[Service]",
    `ExecStart=${words.map(systemdWord).join(" ")}`,
    ...Object.entries(env).map(([name, value]) => `Environment=${systemdWord(`${name}=${value}`)}`),
    "Restart=on-failure",
    "RestartSec=5",
    // The bridge ends its runtimes itself, after it has told the askers.
    "KillMode=mixed",
    "",
    "[Install]",
    "WantedBy=default.target",
    "",
  ].join("\n");
}

function element(tag: string, text: string): string {
  return `<${tag}>${text.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`)}</${tag}>`;
}

export function launchdAgent({ name, argv, env }: Unit): string {
  const variables = Object.entries(env).map(([key, value]) => element("key", key) + element("string", value));
  return `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key>${element("string", name)}
  <key>ProgramArguments</key><array>${argv.map((word) => element("string", word)).join("")}</array>
  <key>EnvironmentVariables</key><dict>${variables.join("")}</dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
</dict>
</plist>
`;
}

/** A task cannot set variables: it gets the user's own. `conhost --headless` keeps its window away. */
export function windowsTask({ argv }: Unit, user: string): string {
  return `<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <RegistrationInfo>${element("Description", DESCRIPTION)}</RegistrationInfo>
  <Triggers><LogonTrigger>${element("UserId", user)}</LogonTrigger></Triggers>
  <Settings>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
    <RestartOnFailure><Interval>PT1M</Interval><Count>10</Count></RestartOnFailure>
  </Settings>
  <Actions>
    <Exec>
      <Command>conhost.exe</Command>
      ${element("Arguments", `--headless ${argv.map((word) => `"${word}"`).join(" ")}`)}
    </Exec>
  </Actions>
</Task>
`;
}
