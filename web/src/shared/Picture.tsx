import { Package } from "lucide";
import { useState } from "preact/hooks";
import { Icon } from "./Icon";
import { safeUrl } from "./urls";

/** A product's picture, or a placeholder when it has none that loads. The title beside it names it. */
export function Picture({ url }: { url?: string }) {
  const [broken, setBroken] = useState<string>();
  const src = safeUrl(url);
  return (
    <span class="picture">
      {src && src !== broken ? (
        <img src={src} alt="" loading="lazy" referrerpolicy="no-referrer" onError={() => setBroken(src)} />
      ) : (
        <Icon of={Package} />
      )}
    </span>
  );
}
