import { fileUri } from "./wire.ts";

export const TITLE = "A friendlier greeting";
export const REQUEST = "Make the greeting friendlier.";
export const QUESTION = {
  question: "Which greeting should it use?",
  options: ["Good morning", "Welcome back", "Ahoy"],
};
export const TEST_COMMAND = "npm test | tee test.log";
export const TEST_OUTPUT = "> node src/main.js\n\nHello, world!\n";
export const SETTINGS = '{ "name": "friend" }\n';

const README = "# Greeter\n\nA tiny project for the simulated agent to work on.\n";
const TASKS = ["Write a plan", "Choose a greeting", "Run the tests", "Change the code"];

export const PROJECT = {
  ".gitignore": "*.log\nconfig/local.json\n",
  "README.md": README,
  "package.json": '{ "type": "module", "scripts": { "test": "node src/main.js" } }\n',
  "src/greet.js": "export function greet(name) {\n  return `Hello, ${name}!`;\n}\n",
  "src/main.js": 'import { greet } from "./greet.js";\n\nconsole.log(greet("world"));\n',
};

export function editsFor(greeting: string): Record<string, string> {
  return {
    "src/words.js": `export const GREETING = ${JSON.stringify(greeting)};\n`,
    "src/greet.js": `import { GREETING } from "./words.js";

export function greet(name) {
  return \`\${GREETING}, \${name}!\`;
}
`,
    "README.md": `${README}\nThe greeting is set in src/words.js.\n`,
  };
}

export function taskList(done: ReadonlySet<number>): string {
  const lines = TASKS.map((task, index) => `- [${done.has(index) ? "x" : " "}] ${task}\n`);
  return `# Tasks\n\n${lines.join("")}`;
}

export function plan(comments: string[]): string {
  const changes = comments.map((comment) => `- ${comment}\n`).join("");
  return `# Plan: a friendlier greeting

1. Ask which greeting you like.
2. Run the tests as they are.
3. Move the greeting to \`src/words.js\`.
4. Mention it in the README.
${changes && `\n## Your changes\n\n${changes}`}`;
}

export function finalReply(greeting: string, greetPath: string): string {
  return `Done. The greeter now says **${greeting}**.

| File | Change |
| --- | --- |
| words.js | new |
| greet.js | uses it |
| README.md | one line |

\`\`\`js
greet("world");
// ${greeting}, world!
\`\`\`

The main change is in [greet.js](${fileUri(greetPath)}).`;
}
