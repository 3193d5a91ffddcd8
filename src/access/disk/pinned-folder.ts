import { closeSync, constants, openSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { refusal } from "../policy/reasons.js";
import { descriptorPath } from "./descriptors.js";
import type { Folder } from "./folder.js";

function confirmPlace(descriptor: number, path: string): void {
  if (readlinkSync(descriptorPath(descriptor)) !== path) throw refusal("folder_moved");
}

/** Linux: each step starts at an open descriptor and follows no link, so a swap cannot redirect it. */
export function pinnedFolder(path: string, via: string = path): Folder {
  const descriptor = openSync(via, constants.O_RDONLY | constants.O_DIRECTORY | constants.O_NOFOLLOW);
  const at = (name: string): string => `${descriptorPath(descriptor)}/${name}`;
  return {
    path,
    at,
    guard(look) {
      confirmPlace(descriptor, path);
      return look();
    },
    confirmFile: (file, name) => confirmPlace(file, join(path, name)),
    child: (name) => pinnedFolder(join(path, name), at(name)),
    close: () => closeSync(descriptor),
  };
}
