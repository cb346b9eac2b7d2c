package main

import "unsafe"

const payloadDepth = 5

type numbers [10]uint32
type label [44]byte

// Two payloads or, at depth 0, numbers and a label. Untyped, to be the size that it is in C.
type payload [2]unsafe.Pointer

type node struct {
	child [2]*node
	value *payload
	key   uint32
}

func newPayload(depth int, key uint32) *payload {
	if depth > 0 {
		first, second := newPayload(depth-1, key), newPayload(depth-1, key)
		return &payload{unsafe.Pointer(first), unsafe.Pointer(second)}
	}
	first, second := new(numbers), new(label)
	for i := range first {
		first[i] = key + uint32(i)
	}
	for i := range second {
		second[i] = byte(key % 128)
	}
	return &payload{unsafe.Pointer(first), unsafe.Pointer(second)}
}

func sample(part *payload, path uint32) uint64 {
	for depth := 0; depth < payloadDepth; depth++ {
		part = (*payload)(part[path>>depth&1])
	}
	first, second := (*numbers)(part[0]), (*label)(part[1])
	return fold(uint64(first[len(first)-1]), uint64(second[len(second)-1]))
}

// Which child of n leads towards key.
func (n *node) side(key uint32) int {
	if key > n.key {
		return 1
	}
	return 0
}

func splayAt(root *node, key uint32) *node {
	var assembled node
	last := [2]*node{&assembled, &assembled}
	for key != root.key {
		side := root.side(key)
		if next := root.child[side]; next != nil && key != next.key && next.side(key) == side {
			root.child[side] = next.child[1-side]
			next.child[1-side] = root
			root = next
		}
		if root.child[side] == nil {
			break
		}
		last[side].child[side] = root
		last[side] = root
		root = root.child[side]
	}
	last[0].child[0], last[1].child[1] = root.child[1], root.child[0]
	root.child = [2]*node{assembled.child[1], assembled.child[0]}
	return root
}

func insert(root *node, r *random) *node {
	key := uint32(r.next())
	if root == nil {
		return &node{value: newPayload(payloadDepth, key), key: key}
	}
	if root = splayAt(root, key); root.key == key {
		return insert(root, r)
	}
	fresh := &node{value: newPayload(payloadDepth, key), key: key}
	side := root.side(key)
	fresh.child[1-side], fresh.child[side] = root, root.child[side]
	root.child[side] = nil
	return fresh
}

func removeRoot(root *node) *node {
	if root.child[0] == nil {
		return root.child[1]
	}
	rest := splayAt(root.child[0], root.key)
	rest.child[1] = root.child[1]
	return rest
}

func splay(scale float64) (checksum uint64) {
	r := random(1)
	var root *node
	for i := scaled(8000, scale); i > 0; i-- {
		root = insert(root, &r)
		tick()
	}
	for i := scaled(250000, scale); i > 0; i-- {
		root = insert(root, &r)
		root = splayAt(root, uint32(r.next()))
		checksum = fold(checksum, sample(root.value, root.key))
		root = removeRoot(root)
		tick()
	}
	return checksum
}
