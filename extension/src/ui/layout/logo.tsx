export function Logo({ size = 28 }: { size?: number }) {
  return <img src="/icons/logo.svg" alt="" width={size} height={size} />;
}
