/*!
[config]
build_options: -cl-std=CL3.0

[test]
kernel_name: k
arg_out: 0 buffer int[5] 2 1 20 1 11
arg_in: 1 int 1
!*/

struct link {
	constant struct link *next;
	int value;
};

extern constant struct link deuxième;
static constant struct link first = { &deuxième, 1 };
constant struct link deuxième = { &first, 2 };

struct queue {
	int items[2];
	global int *head;
	global struct queue *self;
};

global struct queue queue = { { 10, 20 }, &queue.items[1], &queue };

kernel void k(global int *out, int one)
{
	static global struct queue own = { { 10, 20 }, own.items, &own };
	constant struct link *link = one ? &first : &deuxième;

	out[0] = link->next->value;
	out[1] = link->next->next->value;
	out[2] = *queue.self->head;
	out[3] = queue.self == &queue;
	own.items[0] += one;
	out[4] = *own.self->head;
}
