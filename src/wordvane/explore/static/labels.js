// Where a map's labels go. None overlap, and the most important marks choose first.

export const LINE = 16;
const GAP = 8;
const CROWD = { radius: 22, marks: 3 };

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
export const meet = (a, b) => a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;
export const speck = ({ x, y }, radius) => ({ x: x - radius, y: y - radius, width: 2 * radius, height: 2 * radius });

const misses = (box, others) => !others.some((other) => meet(box, other));
const boxAt = (mark, x, y) => ({ x: x - 2, y: y - LINE / 2, width: mark.width + 4, height: LINE });

// A line, as specks that are closer together than a label is high.
function specks(from, to) {
  const count = Math.min(Math.ceil(Math.hypot(to.x - from.x, to.y - from.y) / 6), 400);
  const along = (share) => ({ x: from.x + (to.x - from.x) * share, y: from.y + (to.y - from.y) * share });
  return Array.from({ length: count }, (_, at) => speck(along(at / count), 1));
}

function beside(mark) {
  const { x, y, width } = mark;
  const stacked = [-1, 1].map((side) => [x - width / 2, y + side * (LINE / 2 + 5)]);
  return [[x + GAP, y], [x - GAP - width, y], ...stacked].map((corner) => boxAt(mark, ...corner));
}

// Steps from a mark to the end of a leader line, the shortest first. Height counts for less, so labels form columns.
const LEADERS = [28, -28, 64, -64, 110, -110]
  .flatMap((dx) => Array.from({ length: 81 }, (_, row) => ({ dx, dy: ((row - 40) * LINE) / 2 })))
  .sort((a, b) => Math.hypot(a.dx, 0.6 * a.dy) - Math.hypot(b.dx, 0.6 * b.dy));

// On a narrow map, a long label slides in from the edge, and its leader line ends on it.
function apart(mark, mapWidth) {
  return LEADERS.map(({ dx, dy }) => {
    const x = clamp(mark.x + dx + (dx > 0 ? 3 : -3 - mark.width), 4, mapWidth - mark.width - 4);
    const leader = { x: clamp(mark.x, x - 3, x + mark.width + 3), y: mark.y + dy };
    if (leader.x === mark.x) leader.y -= (Math.sign(dy) * LINE) / 2;
    return { ...boxAt(mark, x, mark.y + dy), leader };
  });
}

// A box for each mark, which is `crowded` if it found no room. Any but a plain mark may move away, with a `leader`.
export function placeLabels(marks, arrows, { width, height }) {
  const seen = marks.filter((mark) => mark.inSight);
  const dots = seen.map((mark) => speck(mark, 3));
  const mainDots = seen.filter((mark) => mark.kind !== "plain").map((mark) => speck(mark, 3));
  const lines = arrows.flatMap(([tail, head]) => specks(tail, head));
  const labels = [];
  const inside = (box) => box.x > 0 && box.y > 0 && box.x + box.width < width && box.y + box.height < height;
  const free = (box) => inside(box) && misses(box, labels);
  const clearOf = (others) => (box) => free(box) && misses(box, others) && misses(box, lines);

  function choose(mark) {
    if (mark.kind === "plain") return beside(mark).find(clearOf(dots));
    // In a crowd, labels beside the marks would be ambiguous, and would block the others' leader lines.
    const crowd = mainDots.filter((dot) => meet(dot, speck(mark, CROWD.radius))).length > CROWD.marks;
    const near = crowd ? [] : beside(mark);
    const box = near.find(clearOf(dots)) ?? near.find(clearOf(mainDots));
    if (box) return box;
    const far = apart(mark, width);
    const reachable = (box) => clearOf(mainDots)(box) && specks(mark, box.leader).every((part) => misses(part, labels));
    return far.find(reachable) ?? far.find(clearOf(mainDots)) ?? [...beside(mark), ...far].find(free);
  }

  return marks.map((mark) => {
    const box = mark.inSight && choose(mark);
    if (!box) return { ...(beside(mark).find(inside) ?? beside(mark)[0]), crowded: true };
    labels.push(box);
    if (box.leader) lines.push(...specks(mark, box.leader));
    return box;
  });
}
