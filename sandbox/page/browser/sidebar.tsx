import type { VNode } from "preact";
import type { ChannelView } from "../contract.ts";
import { Icon, Logo } from "./icons.tsx";
import type { IconName } from "./icons.tsx";
import type { Unread } from "./navigation.ts";
import { useSession } from "./session.ts";

export function channelIcon({ parentId, isPrivate }: ChannelView): IconName {
  return parentId ? "thread" : isPrivate ? "lock" : "hash";
}

interface SidebarProps {
  currentId: string | undefined;
  unreadIn: (channelId: string) => Unread;
}

export function Sidebar({ currentId, unreadIn }: SidebarProps): VNode {
  const { state, go } = useSession();

  function entry(channel: ChannelView): VNode {
    const { id, name, parentId, archived } = channel;
    const { messages, pings } = unreadIn(id);
    const threads = state.channels.filter((thread) => thread.parentId === id);
    return (
      <li key={id}>
        <button
          class={["channel", messages > 0 && "unread", archived && "archived"]
            .filter(Boolean)
            .join(" ")}
          aria-current={id === currentId ? "page" : undefined}
          title={name}
          onClick={() => go(id)}
        >
          {!parentId && <Icon name={channelIcon(channel)} />}
          <span class="name">{name}</span>
          {pings > 0 && (
            <span class="badge" aria-label={`${pings} unread, mentioning you`}>
              {pings}
            </span>
          )}
          {pings === 0 && messages > 0 && <span class="dot" />}
        </button>
        {threads.length > 0 && <ul class="threads">{threads.map(entry)}</ul>}
      </li>
    );
  }

  return (
    <aside class="sidebar">
      <div class="brand">
        <Logo />
        <div>
          <strong>Gravity Relay</strong>
          <small>Sandbox, not Discord</small>
        </div>
      </div>
      <nav aria-label="Channels">
        <h2>Channels</h2>
        <ul>{state.channels.filter(({ parentId }) => !parentId).map(entry)}</ul>
      </nav>
      <div class="identity">
        <span class="avatar" aria-hidden="true">
          {state.you.charAt(0)}
        </span>
        <div>
          <strong>{state.you}</strong>
          <small>You answer the agent here</small>
        </div>
      </div>
    </aside>
  );
}
