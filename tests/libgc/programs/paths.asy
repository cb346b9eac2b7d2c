// Structures, arrays, strings and path geometry. Draws nothing, so it needs no TeX.
int size;
usersetting();

struct tree {
    pair point;
    string label;
    tree[] children;
}

tree grow(int depth, pair at) {
    tree t;
    t.point = at;
    t.label = string(depth) + ":" + string(round(at.x));
    if (depth > 0) {
        t.children = new tree[] {grow(depth - 1, at + (1, 2)), grow(depth - 1, at + (3, -1))};
    }
    return t;
}

real total(tree t) {
    real sum = t.point.x + t.point.y + length(t.label);
    for (tree child : t.children) sum += total(child);
    return sum;
}

tree[] kept = new tree[16];
real sum = 0;
int crossings = 0;
for (int i = 0; i < size; ++i) {
    kept[i % 16] = grow(9, (i, 0));
    sum += total(kept[i % 16]);
    guide wave;
    for (int x = 0; x < 60; ++x) wave = wave .. (x, sin(x + i));
    crossings += intersections(wave, (0, 0.1) -- (60, 0.2)).length;
}
write(sum);
write(crossings);
