export { CcdError } from "./protocol/errors.js";
