// Each kernel's figures show what one thing costs.

kernel void one_fma(global float *p, float b, float c)
{
    p[get_global_id(0)] = fma(p[get_global_id(0)], b, c);
}

kernel void one_mad(global float *p, float b, float c)
{
    p[get_global_id(0)] = p[get_global_id(0)] * b + c;
}

kernel void one_division(global float *p, float b)
{
    p[get_global_id(0)] = b / p[get_global_id(0)];
}

kernel void one_exp(global float *p)
{
    p[get_global_id(0)] = exp(p[get_global_id(0)]);
}

kernel void one_log(global float *p)
{
    p[get_global_id(0)] = log(p[get_global_id(0)]);
}

// Every work-item reads the same weights, which AMD's scalar loads keep out of the vector registers.
kernel void uniform_table(global float *p, constant float *weights)
{
    float x = p[get_global_id(0)], sum = 0;
    for (int i = 0; i < 32; i++)
        sum = sum * x + weights[i];
    p[get_global_id(0)] = sum;
}
