# Z on the first wire. It is for classifiers, since an attention value needs `width` numbers.
name: z0
