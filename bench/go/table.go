package main

const valueWords = 7

type entry struct {
	next  *entry
	value *[valueWords]uint64
	key   uint64
}

func put(buckets []*entry, key, version uint64) {
	fresh := &entry{value: new([valueWords]uint64), key: key}
	for i := range fresh.value {
		fresh.value[i] = version + uint64(i)
	}
	link := &buckets[(scramble(key)>>32)*uint64(len(buckets))>>32]
	for *link != nil && (*link).key != key {
		link = &(*link).next
	}
	if *link != nil {
		fresh.next = (*link).next
	}
	*link = fresh
}

func table(scale float64) (checksum uint64) {
	count := scaled(2000000, scale)
	buckets := make([]*entry, count)
	r := random(1)
	for i := 0; i < 3*count; i++ {
		key := uint64(i)
		if i >= count {
			key = r.below(count)
		}
		put(buckets, key, uint64(i))
		tick()
	}
	for i := 0; i < count; i += 16 {
		for e := buckets[i]; e != nil; e = e.next {
			checksum = fold(checksum, e.key+e.value[valueWords-1])
		}
	}
	return checksum
}
