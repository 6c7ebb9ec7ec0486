/*!
[test]
kernel_name: k
global_size: 4
arg_out: 0 buffer int[4] 200 100 300 -1
arg_in: 1 buffer int[4] 20 10 30 25
!*/

/*
 * A search tree is one constant array whose nodes point at each other.
 */
struct node {
	int key, value;
	constant struct node *less, *more;
};

constant struct node tree[3] = {
	{ 20, 200, &tree[1], &tree[2] },
	{ 10, 100, 0, 0 },
	{ 30, 300, 0, 0 },
};

kernel void k(global int *out, global const int *keys)
{
	int key = keys[get_global_id(0)];
	constant struct node *n = tree;

	while (n && n->key != key)
		n = key < n->key ? n->less : n->more;
	out[get_global_id(0)] = n ? n->value : -1;
}
