/** The `generate` option of vite-plugin-monkey. `userscript` is the metadata block. */
export type HeaderGenerator = (options: { userscript: string; mode: "serve" | "build" | "meta" }) => string;

/**
 * Returns a `generate` option for vite-plugin-monkey. With it, the development script imports its modules from `origin`
 * into its isolated world, so they can use `CAT` and the page cannot. A build is not affected.
 *
 * @param origin The origin of Vite's development server, on this computer, such as "http://127.0.0.1:5173".
 */
export function createDevLoader(origin: string): HeaderGenerator;
