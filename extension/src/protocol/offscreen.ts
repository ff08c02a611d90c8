// The request and response types between the worker and the offscreen document.

export interface OffscreenRequest {
  name: string;
  params: unknown;
}

export type OffscreenResponse = { result: unknown } | { error: string };
