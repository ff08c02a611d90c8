// An example script, imported `with { type: "text" }`.
declare module "*.user.js" {
  const source: string;
  export default source;
}
