export interface ServerOptions {
  /** The control plane's URL. It may have a path prefix. */
  baseUrl: string;
  /** The device's token, or a function that is asked for it before each request. */
  token: string | (() => string | undefined);
  /** Permits plain HTTP beyond loopback, where the network can read the token. Default false. */
  allowHttp?: boolean;
  /** How long a request may stay silent before it fails. Default 15 seconds. */
  timeoutMs?: number;
  /** How long the event stream may stay silent before it counts as lost. Default 40 seconds: two missed pings. */
  streamTimeoutMs?: number;
}
